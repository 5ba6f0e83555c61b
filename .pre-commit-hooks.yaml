# Any file can change a verdict, and a project is judged whole. `args` replaces the subject.
- id: kernfit
  name: kernfit
  description: Checks the project against the GPUs that it promises. Builds kernfit on first use.
  language: python
  entry: kernfit check
  args: [.]
  pass_filenames: false
  always_run: true
- id: kernfit-system
  name: kernfit
  description: The same, with the kernfit that is on PATH.
  language: system
  entry: kernfit check
  args: [.]
  pass_filenames: false
  always_run: true
