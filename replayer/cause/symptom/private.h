/* What the files of this folder offer each other. */
#pragma once

#include "replayer/cause/symptom/channels.h"
#include "replayer/cause/symptom/symptom.h"

/* symptom.c: the first that is no noise, or NULL. */
const struct sign *signs_first_real(const sign_list *signs);

/* endings.c: sets the endings, and the kind and the signs if B failed in another way than A.
 * Unless what they printed differs, runs that ended alike are taken at their word. */
void endings_compare(struct pair *pair, const struct activity activities[SIDES],
		     const sign_list *printed, struct symptom *symptom);

/* output.c: adds the signs of the channels that have this role, which have been loaded. */
void output_compare(struct pair *pair, const struct activity activities[SIDES],
		    const channel_list *channels, enum channel_role role, sign_list *signs);
