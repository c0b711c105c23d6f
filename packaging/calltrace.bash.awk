# The tables of the bash completion. See help.awk.

function print_command(c,    i, option, flags, valued, formats) {
	for (i = 1; i <= items[c]; i++) {
		option = c SUBSEP i
		if (kind[option] != "option")
			continue
		flags = flags " " flag[option]
		if (value[option])
			valued = valued " [" flag[option] "]=" value[option]
		if (value[option] && letter[option])
			valued = valued " [" letter[option] "]=" value[option]
		if (value[option] == "FORMAT")
			formats = choices(text[option])
	}
	print "\t" name[c] ")"
	print "\t\tflags='" trimmed(flags (has[c, "--help"] ? "" : " --help")) "'"
	print "\t\tvalues=(" trimmed(valued) ")"
	print "\t\tformats='" formats "' operands=" operands[c]
	print "\t\t;;"
}

function print_part(part,    c, names) {
	for (c = 1; c <= commands; c++) {
		names = names " " name[c]
		if (part == "COMMANDS")
			print_command(c)
	}
	if (part == "NAMES")
		print "\tlocal names='" trimmed(names) "'"
}
