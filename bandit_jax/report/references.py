"""The works that a methods section may cite, by the words that cite them."""

WORKS = {
    "Ahn et al. (2008)": (
        "Ahn, W.-Y., Busemeyer, J. R., Wagenmakers, E.-J., & Stout, J. C. (2008). Comparison of decision learning "
        "models using the generalization criterion method. Cognitive Science, 32(8), 1376–1402."
    ),
    "Ahn et al. (2014)": (
        "Ahn, W.-Y., et al. (2014). Decision-making in stimulant and opiate addicts in protracted abstinence: "
        "Evidence from computational modeling with pure users. Frontiers in Psychology, 5, 849."
    ),
    "Aylward et al. (2019)": (
        "Aylward, J., et al. (2019). Altered learning under uncertainty in unmedicated mood and anxiety disorders. "
        "Nature Human Behaviour, 3(10), 1116–1123."
    ),
    "Bradbury et al., 2018": (
        "Bradbury, J., et al. (2018). JAX: Composable transformations of Python+NumPy programs [Software]."
    ),
    "Camerer and Ho (1999)": (
        "Camerer, C., & Ho, T.-H. (1999). Experience-weighted attraction learning in normal form games. "
        "Econometrica, 67(4), 827–874."
    ),
    "Daw et al. (2006)": (
        "Daw, N. D., O'Doherty, J. P., Dayan, P., Seymour, B., & Dolan, R. J. (2006). Cortical substrates for "
        "exploratory decisions in humans. Nature, 441(7095), 876–879."
    ),
    "Dempster et al., 1977": (
        "Dempster, A. P., Laird, N. M., & Rubin, D. B. (1977). Maximum likelihood from incomplete data via the EM "
        "algorithm. Journal of the Royal Statistical Society B, 39(1), 1–38."
    ),
    "den Ouden et al. (2013)": (
        "den Ouden, H. E. M., et al. (2013). Dissociable effects of dopamine and serotonin on reversal learning. "
        "Neuron, 80(4), 1090–1100."
    ),
    "Frank et al. (2007)": (
        "Frank, M. J., Moustafa, A. A., Haughey, H. M., Curran, T., & Hutchison, K. E. (2007). Genetic triple "
        "dissociation reveals multiple roles for dopamine in reinforcement learning. Proceedings of the National "
        "Academy of Sciences, 104(41), 16311–16316."
    ),
    "Gläscher, Hampton and O'Doherty (2009)": (
        "Gläscher, J., Hampton, A. N., & O'Doherty, J. P. (2009). Determining a role for ventromedial prefrontal "
        "cortex in encoding action-based value signals during reward-related decision making. Cerebral Cortex, 19(2), "
        "483–495."
    ),
    "Haines, Vassileva and Ahn (2018)": (
        "Haines, N., Vassileva, J., & Ahn, W.-Y. (2018). The Outcome-Representation Learning model: A novel "
        "reinforcement learning model of the Iowa Gambling Task. Cognitive Science, 42(8), 2534–2561."
    ),
    "Hoffman and Gelman, 2014": (
        "Hoffman, M. D., & Gelman, A. (2014). The No-U-Turn sampler: Adaptively setting path lengths in Hamiltonian "
        "Monte Carlo. Journal of Machine Learning Research, 15, 1593–1623."
    ),
    "Huys et al., 2011": (
        "Huys, Q. J. M., et al. (2011). Disentangling the roles of approach, activation and valence in instrumental "
        "and Pavlovian responding. PLoS Computational Biology, 7(4), e1002028."
    ),
    "Ito and Doya (2009)": (
        "Ito, M., & Doya, K. (2009). Validation of decision-making models and analysis of decision variables in the "
        "rat basal ganglia. Journal of Neuroscience, 29(31), 9861–9874."
    ),
    "Kass and Steffey, 1989": (
        "Kass, R. E., & Steffey, D. (1989). Approximate Bayesian inference in conditionally independent hierarchical "
        "models (parametric empirical Bayes models). Journal of the American Statistical Association, 84(407), "
        "717–726."
    ),
    "Lau and Glimcher (2005)": (
        "Lau, B., & Glimcher, P. W. (2005). Dynamic response-by-response models of matching behavior in rhesus "
        "monkeys. Journal of the Experimental Analysis of Behavior, 84(3), 555–579."
    ),
    "Li et al. (2011)": (
        "Li, J., Schiller, D., Schoenbaum, G., Phelps, E. A., & Daw, N. D. (2011). Differential roles of human "
        "striatum and amygdala in associative learning. Nature Neuroscience, 14(10), 1250–1252."
    ),
    "Palminteri et al. (2015)": (
        "Palminteri, S., Khamassi, M., Joffily, M., & Coricelli, G. (2015). Contextual modulation of value signals in "
        "reward and punishment learning. Nature Communications, 6, 8096."
    ),
    "Pearce and Hall (1980)": (
        "Pearce, J. M., & Hall, G. (1980). A model for Pavlovian learning: Variations in the effectiveness of "
        "conditioned but not of unconditioned stimuli. Psychological Review, 87(6), 532–552."
    ),
    "Phan et al., 2019": (
        "Phan, D., Pradhan, N., & Jankowiak, M. (2019). Composable effects for flexible and accelerated "
        "probabilistic programming in NumPyro. arXiv:1912.11554."
    ),
    "Rescorla and Wagner (1972)": (
        "Rescorla, R. A., & Wagner, A. R. (1972). A theory of Pavlovian conditioning: Variations in the effectiveness "
        "of reinforcement and nonreinforcement. In A. H. Black & W. F. Prokasy (Eds.), Classical conditioning II: "
        "Current research and theory (pp. 64–99). Appleton-Century-Crofts."
    ),
    "Rigoux et al., 2014": (
        "Rigoux, L., Stephan, K. E., Friston, K. J., & Daunizeau, J. (2014). Bayesian model selection for group "
        "studies — revisited. NeuroImage, 84, 971–985."
    ),
    "Seymour et al. (2012)": (
        "Seymour, B., Daw, N. D., Roiser, J. P., Dayan, P., & Dolan, R. (2012). Serotonin selectively modulates "
        "reward value in human decision-making. Journal of Neuroscience, 32(17), 5833–5842."
    ),
    "Stephan et al., 2009": (
        "Stephan, K. E., Penny, W. D., Daunizeau, J., Moran, R. J., & Friston, K. J. (2009). Bayesian model selection "
        "for group studies. NeuroImage, 46(4), 1004–1017."
    ),
    "Suthaharan et al., 2021": (
        "Suthaharan, P., Corlett, P. R., & Ang, Y.-S. (2021). Computational modeling of behavioral tasks: An "
        "illustration on a classic reinforcement learning paradigm. The Quantitative Methods for Psychology, 17(2), "
        "105–140."
    ),
    "Sutton and Barto (2018)": (
        "Sutton, R. S., & Barto, A. G. (2018). Reinforcement learning: An introduction (2nd ed.). MIT Press."
    ),
    "Wilson and Collins (2019)": (
        "Wilson, R. C., & Collins, A. G. E. (2019). Ten simple rules for the computational modeling of behavioral "
        "data. eLife, 8, e49547."
    ),
}


def cited_in(text: str) -> list[str]:
    """The references that `text` cites."""
    return [reference for citation, reference in WORKS.items() if citation in text]
