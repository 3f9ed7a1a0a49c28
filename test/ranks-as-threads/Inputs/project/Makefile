CC = mpicc

tally: tally.o libcounter.a

libcounter.a: counter.o
	$(AR) rcs $@ $^
