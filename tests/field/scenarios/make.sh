# shellcheck shell=bash
# Truth: the build is as long as its slow generator plus the compilation of big.c. The small files do not matter.
for i in 1 2 3 4; do echo "int small$i(void) { return $i; }" > "small$i.c"; done
{
    echo '#include "table.h"'
    for i in $(seq 400); do echo "int g$i(int *a, int n) { int s = 0; while (n--) s += a[n] * $i ^ (s >> 3); return s; }"; done
    echo 'int main(void) { return 0; }'
} > big.c
alias_of sleep generate
printf '%b\n' 'app: big.o small1.o small2.o small3.o small4.o\n\tcc -o $@ $^' 'big.o: table.h' \
    'table.h:\n\tgenerate 0.8; echo > $@' '%.o: %.c\n\tcc -O2 -c $<' > Makefile
observe_job make -j3
expect step='generate 0.8' step='big\.c' never='small[0-9]\.c'
