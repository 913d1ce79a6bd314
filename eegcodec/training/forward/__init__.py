"""The `compact` profile for photographs and for many labels: a linear-Gaussian model of the EEG, given the stimulus.

It is fitted in closed form. A latent holds a trial's projections on the few directions in which stimuli differ, so a
receiver can score by likelihood any label or picture that it can embed, whether or not training showed it.
"""
