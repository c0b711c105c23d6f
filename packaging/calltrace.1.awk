# The commands' part of the manual page. See help.awk.

function roff(line) {
	line = replaced(replaced(line, "\\", "\\e"), "-", "\\-")
	line = replaced(line, "'", "\\(aq")
	return line ~ /^\./ ? "\\&" line : line
}

function print_wrapped(paragraph,    words, count, i, line) {
	count = split(paragraph, words, / +/)
	for (i = 1; i <= count; i++) {
		line = line (line == "" ? "" : " ") words[i]
		if (i == count || words[i] ~ /\.$/ || length(roff(line " " words[i + 1])) > 78) {
			print roff(line)
			line = ""
		}
	}
}

function print_option(option) {
	print ".TP"
	print "\\fB" roff((letter[option] ? letter[option] ", " : "") flag[option]) "\\fR" \
		(value[option] ? " \\fI" value[option] "\\fR" : "")
	print_wrapped(text[option])
}

function print_item(c, i) {
	if (kind[c, i] == "option") {
		print_option(c SUBSEP i)
	} else if (kind[c, i] == "example") {
		print (kind[c, i - 1] == "example" ? "" : ".RS 4\n.EX\n") roff(text[c, i])
		if (kind[c, i + 1] != "example")
			print ".EE\n.RE"
	} else {
		if (i > 1)
			print kind[c, i] == "usage" ? ".br" : ".PP"
		print_wrapped(text[c, i])
	}
}

function print_part(part,    c, i) {
	for (c = 1; c <= commands; c++) {
		if (part == "SUMMARIES") {
			print ".TP\n.B " name[c] "\n" roff(summary[c])
			continue
		}
		print ".SS calltrace " name[c]
		for (i = 1; i <= items[c]; i++)
			print_item(c, i)
	}
}
