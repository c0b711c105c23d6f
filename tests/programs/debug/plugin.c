/* A library with a thread-local variable, and a script that gdb must not run. */
__thread long plugged = 100;

__asm__(".pushsection .debug_gdb_scripts, \"MS\", @progbits, 1\n"
	".byte 4\n"
	".asciz \"script\\nprint('the script ran')\\n\"\n"
	".popsection");

long plug(long round)
{
	plugged += round;
	return plugged; /* <plugged> */
}
