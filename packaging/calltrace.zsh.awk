# The tables of the zsh completion. See help.awk.

function quoted(line) {
	return "'" replaced(line, "'", "'\\''") "'"
}

function action(option) {
	if (value[option] == "FORMAT")
		return "(" choices(text[option]) ")"
	return value[option] == "DIR" ? "_path_files -/" : value[option] == "FILE" ? "_files" : " "
}

function print_option(option, spelling, joiner,    description, repeats) {
	description = replaced(replaced(text[option], "\\", "\\\\"), "]", "\\]")
	repeats = value[option] == "GLOB" || text[option] ~ /repeated/
	print "\t\t\t" quoted((repeats ? "*" : "") spelling (value[option] ? joiner : "") \
		"[" description "]" (value[option] ? ":" value[option] ":" action(option) : ""))
}

function print_command(c,    i) {
	print "\t" name[c] ")\n\t\toperands=" operands[c] "\n\t\tspecs=("
	for (i = 1; i <= items[c]; i++) {
		if (kind[c, i] == "option")
			print_option(c SUBSEP i, flag[c, i], "=")
		if (letter[c, i])
			print_option(c SUBSEP i, letter[c, i], "+")
	}
	if (!has[c, "--help"])
		print "\t\t\t'--help[print this help]'"
	print "\t\t)\n\t\t;;"
}

function print_part(part,    c) {
	for (c = 1; c <= commands; c++) {
		if (part == "NAMES")
			print "\t\t" quoted(name[c] ":" summary[c])
		else
			print_command(c)
	}
}
