title: Identifying Anomalous Diffusion
author: the anodiff authors
copyright: "2027"
logo: book/_static/logo.svg
only_build_toc_files: true
exclude_patterns: [".*", _build, anodiff, assignments, benchmarks, build, data, docs, tests, tools, "*.md"]

execute:
  execute_notebooks: cache
  timeout: 900
  stderr_output: error

parse:
  myst_enable_extensions: [colon_fence, deflist, dollarmath]

html:
  favicon: book/_static/logo.svg
  extra_footer: Text under CC BY 4.0, code under the MIT licence.

launch_buttons:
  binderhub_url: ""
  colab_url: ""

sphinx:
  extra_extensions:
    - sphinx.ext.autodoc
    - sphinx.ext.napoleon
    - sphinx.ext.viewcode
    - sphinx_exercise
    - sphinxcontrib.bibtex
    - sphinx-mathjax-offline
  local_extensions:
    tools.site: .
  recursive_update: true
  config:
    autodoc_typehints: none
    html_context:
      default_mode: auto
    html_css_files: [book.css]
    html_js_files: [book.js, play.js, search.js]
    html_static_path: [book/_static]
    html_theme_options:
      navbar_persistent: []
      logo: {text: Identifying Anomalous Diffusion, alt_text: "A random track, at first confined and then free"}
    myst_heading_anchors: 3
    napoleon_use_param: false
    napoleon_use_rtype: false
    napoleon_custom_sections: [[Attributes, params_style]]
    nitpick_ignore_regex: [["py:class", "DataFrame|Series"]]
    nb_execution_raise_on_error: true
    nb_execution_show_tb: true
    nb_merge_streams: true
    nb_code_prompt_show: Show the code
    nb_code_prompt_hide: Hide the code
