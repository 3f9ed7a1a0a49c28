// The parts of the stubs that keep a caller's registers.

        .text
        .macro function name
        .globl \name
        .hidden \name
        .type \name, @function
        .p2align 4
\name:
        .cfi_startproc
        .endm

// Asks weft_find_function for the function whose number is in r11, and jumps to it.
        function weft_slow_call
        sub $184, %rsp
        .cfi_adjust_cfa_offset 184
        .set place, 0
        .irp register, xmm0, xmm1, xmm2, xmm3, xmm4, xmm5, xmm6, xmm7
        movups %\register, place(%rsp)
        .set place, place + 16
        .endr
        .irp register, rdi, rsi, rdx, rcx, r8, r9, rax
        mov %\register, place(%rsp)
        .set place, place + 8
        .endr
        mov %r11d, %edi
        call weft_find_function@PLT
        mov %rax, %r11
        .set place, 0
        .irp register, xmm0, xmm1, xmm2, xmm3, xmm4, xmm5, xmm6, xmm7
        movups place(%rsp), %\register
        .set place, place + 16
        .endr
        .irp register, rdi, rsi, rdx, rcx, r8, r9, rax
        mov place(%rsp), %\register
        .set place, place + 8
        .endr
        add $184, %rsp
        .cfi_adjust_cfa_offset -184
        jmp *%r11
        .cfi_endproc

// Each of these passes its number to weft_call_back, after the callback's eight arguments.
        function weft_callbacks
        .set number, 0
        .rept 4096
        .p2align 4
        mov $number, %r11d
        jmp 1f
        .set number, number + 1
        .endr
1:      push %r11
        push 24(%rsp)
        push 24(%rsp)
        .cfi_adjust_cfa_offset 24
        call weft_call_back
        add $24, %rsp
        .cfi_adjust_cfa_offset -24
        ret
        .cfi_endproc

        .section .note.GNU-stack, "", @progbits
