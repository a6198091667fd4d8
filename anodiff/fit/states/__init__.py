"""A hidden Markov model for tracks that switch between states of motion.

`find` holds `find_states`, which calls the other modules in about this order.

The data
    usable        sets aside the tracks, frames and axes that would pass for a state
    steps         collects the steps, and the features on which the likelihood depends
    focus         gives the probability that a molecule stays in focus
The model
    laws          gives the MSD of each kind of state
    model         holds the parameters, and the mixture components that they define
    matrices      turns parameters into transition probabilities and emission densities
    forward       computes the likelihood and its gradient by the forward-backward algorithm
The fit
    quasi_newton  maximises a function within bounds
    estimate      fits the parameters of one model
    selection     chooses the number of states, their spreads and their laws
    uncertainty   draws parameters from their sampling distribution
The result
    summary       converts those draws to physical quantities
    naming        gives each state its kind and its name
    kinetics      gives rates, dwell times, run speeds and run lengths
    tables        builds the tables of states and of parameters
    decode        assigns states to points, and cuts tracks into segments
    result        defines `States`
Checks of the fit
    simulate      draws tracks from the fitted model
    figure        compares them with the real tracks

docs/states.md lists the assumptions, the decision rules and the measured accuracy.
"""
