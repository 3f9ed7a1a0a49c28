// Assembly for the functions that a rank's program links with. A stub jumps to the host's function
// of its name with every register and the stack untouched, so it needs no prototype.

#pragma once

// clang-format off
#define WEFT_STUB_HEAD(name)                                                                       \
  ".globl " #name "; .type " #name ", @function; .p2align 4; " #name ": .cfi_startproc;"
#define WEFT_STUB_TAIL(name, number)                                                               \
  "mov $" #number ", %r11d; jmp weft_slow_call; .cfi_endproc; .size " #name ", . - " #name "\n"

// `field` is the offset of a table in ThreadBlock.
#define WEFT_STUB_THROUGH(field, name, number)                                                     \
  WEFT_STUB_HEAD(name)                                                                             \
  "mov weft_thread_block@gottpoff(%rip), %r11; mov %fs:" #field "(%r11), %r11;"                    \
  "test %r11, %r11; jz 1f; jmp *8 * " #number "(%r11); 1:"                                         \
  WEFT_STUB_TAIL(name, number)

#define WEFT_MPI_STUB(name, number) asm(".text;" WEFT_STUB_THROUGH(8192, name, number));
#define WEFT_OPENMP_STUB(name, number) asm(".text;" WEFT_STUB_THROUGH(8200, name, number));
#define WEFT_WATCHED_STUB(name, number)                                                            \
  asm(".text;" WEFT_STUB_HEAD(name) WEFT_STUB_TAIL(name, number));
// clang-format on
