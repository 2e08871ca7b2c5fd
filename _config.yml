title: Fairscreen
author: The Fairscreen maintainers
copyright: "2026"
only_build_toc_files: true

execute:
  # `fairscreen build` executes every chapter with papermill and hands Jupyter Book the results.
  # Jupyter Book's own cache would not notice a change in lib/ or data/.
  execute_notebooks: "off"
  stderr_output: remove

bibtex_bibfiles:
  - book/references.bib

repository:
  url: "" # where the project is published. A downloaded notebook installs it from there

html:
  home_page_in_navbar: true

launch_buttons:
  binderhub_url: ""

sphinx:
  extra_extensions: [sphinx_exercise, fairscreen.publish.extension]
  config:
    bibtex_reference_style: author_year
    myst_heading_anchors: 3
    nb_code_prompt_show: Show the code
    nb_code_prompt_hide: Hide the code
    html_theme_options:
      navbar_persistent: [] # otherwise the search box shows twice
    html_context:
      default_mode: auto
    html_math_renderer: mathml
    html_favicon: book/_static/icon.svg
    html_static_path: [book/_static]
    html_css_files: [fairscreen.css]
