/* Numbers of the calls that are newer than the oldest kernel headers that we build with. */
#pragma once

#include <asm/unistd.h>

enum {
	NR_uretprobe = 335,
	NR_uprobe = 336,
	NR_quotactl_fd = 443,
	NR_landlock_create_ruleset = 444,
	NR_landlock_add_rule = 445,
	NR_landlock_restrict_self = 446,
	NR_memfd_secret = 447,
	NR_process_mrelease = 448,
	NR_futex_waitv = 449,
	NR_set_mempolicy_home_node = 450,
	NR_cachestat = 451,
	NR_fchmodat2 = 452,
	NR_map_shadow_stack = 453,
	NR_futex_wake = 454,
	NR_futex_wait = 455,
	NR_futex_requeue = 456,
	NR_statmount = 457,
	NR_listmount = 458,
	NR_lsm_get_self_attr = 459,
	NR_lsm_set_self_attr = 460,
	NR_lsm_list_modules = 461,
	NR_mseal = 462,
	NR_setxattrat = 463,
	NR_getxattrat = 464,
	NR_listxattrat = 465,
	NR_removexattrat = 466,
	NR_open_tree_attr = 467,
	NR_file_getattr = 468,
	NR_file_setattr = 469,
	NR_listns = 470,
	NR_rseq_slice_yield = 471,
};
