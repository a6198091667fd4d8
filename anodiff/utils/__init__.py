"""Small tools that know nothing about diffusion.

- `validation`: checks and conversions of arguments, and the type aliases `Array` and `Seed`.
- `parallel`: running jobs through joblib, with a progress bar.
- `blocks`: dividing a large array into blocks of rows.
- `compiled`: the decorator that compiles a function with Numba.
- `quantiles`: quantiles of a distribution that is tabulated on a grid.
"""
