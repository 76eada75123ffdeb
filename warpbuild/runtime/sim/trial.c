#include "trial.h"

#include <stdio.h>
#include <stdlib.h>

wb_sim_trial wb_sim_current_trial(void) {
  /* Private to warpbuild: the environment is the one way into both the library and the extension. */
  const char *text = getenv("_WARPBUILD_SIM_TRIAL");
  wb_sim_trial trial;
  if (text &&
      sscanf(text, "%u %u %u %u", &trial.order, &trial.filled, &trial.fill, &trial.trapped) == 4)
    return trial;
  return (wb_sim_trial){0};
}
