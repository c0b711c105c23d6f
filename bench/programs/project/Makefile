# Many short processes: builds a program for each base, and runs them all in a fixed order.
PROGRAMS := $(addprefix digits-,2 3 5 7 8 10 12)

all: $(PROGRAMS)
	for program in $^; do ./$$program; done

digits-%: digits.c
	gcc -O2 -DBASE=$* $< -o $@
