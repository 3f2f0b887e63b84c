# cmake -DINPUT=FILE -DOUTPUT=FILE -P embed.cmake: a file's bytes and then a 0, for a C initialiser.
file(READ ${INPUT} bytes HEX)
string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
file(WRITE ${OUTPUT} "${bytes}0\n")
