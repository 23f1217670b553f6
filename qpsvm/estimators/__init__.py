"""scikit-learn's face of the library.

Shared parameters
-----------------
kernel : "linear", "poly", "rbf", "sigmoid", "laplacian", "precomputed", a function, or a Kernel
degree, gamma, coef0 : those of a named kernel. gamma may be "scale" or "auto".
fit_intercept : False fixes b = 0.
class_weight : a dict from label to a factor on C, or "balanced".
multi_class : "ovo" fits each pair of classes, "ovr" each class against the rest.
decision_function_shape : "ovr" gives a score per class, "ovo" a value per pair.
break_ties : False gives a tied vote to the earlier class, whatever the decision values.
solver : "auto", "smo", "osqp-dual" or "osqp-primal".
tol : the relative duality gap to prove. A fit that misses it warns.
refine : False returns the solver's own answer.
max_iter : a limit on the solver's iterations and on refinement's steps; -1 lets them decide.
cache_size : megabytes for kernel values.
shrinking : whether SMO sets aside multipliers that are firmly on a bound.
warm_start : start from the last fit's multipliers, if it had as many rows.
n_jobs : threads; by default every core that the process may use.
verbose : show a progress bar on long fits.

Attributes besides scikit-learn's
---------------------------------
certificate_ : the proof; see `Certificate`.
alpha_, slack_ : the multiplier and the slack of each row as given.
margin_ : 1 / |w|, the distance from the boundary to either margin.
kernel_ : the kernel object, with gamma resolved.
solver_, solver_gap_, refinement_steps_ : who solved it, how well, and what refinement added.
fit_ : the same for each subproblem (`fit_.parts`), and the model as plain arrays (`fit_.model`).
"""
