/* live_napper COUNT [FILE]: naps COUNT times for 0.1 s with some executable memory, as a runtime
 * has. With FILE, it then keeps reading that. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

__attribute__((noinline)) static void nap_of_build_1(void)
{
    usleep(100000);
    __asm__ volatile(""); /* keeps the call from becoming a jump */
}

int main(int count, char **words)
{
    char byte;
    if (count < 2 ||
        mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED)
        return 1;
    for (long naps = strtol(words[1], NULL, 10); naps > 0; naps--)
        nap_of_build_1();
    for (int fd = count > 2 ? open(words[2], O_RDONLY) : -1; pread(fd, &byte, 1, 0) > 0;)
        posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
    return 0;
}
