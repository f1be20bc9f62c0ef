matvec: master.o slave.o
	sw5cc -hybrid $^ -o $@

master.o: master.c job.h
	sw5cc -host -c master.c

slave.o: slave.c job.h
	sw5cc -slave -msimd -c slave.c

run: matvec
	@bsub -I -b -q q_sw_expr -n 1 -cgsp 64 ./matvec

clean:
	rm -f matvec *.o

.PHONY: run clean
