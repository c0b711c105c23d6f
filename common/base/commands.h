/* The subcommands. Each takes its own name as argv[0] and returns the exit status. */
#pragma once

int record_command(int argc, char **argv);
int replay_command(int argc, char **argv);
int tree_command(int argc, char **argv);
int stats_command(int argc, char **argv);
int stack_command(int argc, char **argv);
int info_command(int argc, char **argv);
int diff_command(int argc, char **argv);
