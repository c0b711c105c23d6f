/* Frees steps. */
#include "replayer/cause/step.h"

#include <stdlib.h>

void step_deinit(struct step *step)
{
	site_deinit(&step->site);
	free(step->name);
	free(step->values[SIDE_A]);
	free(step->values[SIDE_B]);
	free(step->called_at);
}

void step_list_free(step_list *steps)
{
	vec_each(step, steps)
		step_deinit(step);
	vec_free(steps);
}
