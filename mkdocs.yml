site_name: bandit_jax
site_description: Fit reinforcement-learning models to choices in bandit tasks
use_directory_urls: false # so that the built site opens from disk

theme:
  name: mkdocs
  highlightjs: false # it would come from the network

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Start: index.md
  - Fitting:
      - Data files: data.md
      - Models: models.md
      - Tasks and simulation: tasks.md
      - Your own models and tasks: own-models.md
      - Which method to choose: methods.md
      - Priors and constraints: priors.md
      - Group effects and repeated measures: group-effects.md
      - Comparing models: comparison.md
      - Signals and checks: signals-and-checks.md
      - Plots and reports: plots-and-reports.md
      - From twochoiceRL or hBayesDM: migrating.md
  - Studies:
      - Recovery and power: recovery.md
      - GPUs and clusters: gpus-and-clusters.md
  - Reference:
      - Command line: command-line.md
      - API: api.md
      - Saved results and limits: saved-results.md
      - Performance: performance.md
      - Accuracy: accuracy.md
      - Architecture: architecture.md
