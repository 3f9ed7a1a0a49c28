      subroutine expect(holds, what)
        logical, intent(in) :: holds
        character(*), intent(in) :: what
        if (holds) return
        write (0, '(2a)') 'expected ', what
        error stop 1
      end subroutine
