CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wconversion -Werror
SOURCES := $(shell find common recorder replayer -name '*.c' -not -path 'common/runtime/*')
OBJECTS := $(SOURCES:%.c=build/%.o)

all: $(OBJECTS)

build/%.o: %.c
	@mkdir -p $(@D)
	$(CC) -std=gnu11 -D_GNU_SOURCE -I. $(WARNINGS) $(CFLAGS) -MMD -c $< -o $@

-include $(OBJECTS:.o=.d)
