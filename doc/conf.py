import skbmm

project = "skbmm"
author = "the skbmm developers"
copyright = author
release = skbmm.__version__

extensions = [
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "numpydoc",
    "sphinx_gallery.gen_gallery",
]
exclude_patterns = ["_build"]
default_role = "literal"
html_theme = "furo"
html_title = "skbmm"

autodoc_default_options = {
    "members": True,
    "inherited-members": "BaseEstimator,_SetOutputMixin",
}
autodoc_typehints = "none"
numpydoc_show_class_members = False
sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "gallery",
    "download_all_examples": False,
    "write_computation_times": False,
}


def skip_member(app, what, name, member, skip, options):
    """Leave out scikit-learn's routing methods, and attributes described already."""
    return skip or name.endswith(("_request", "_routing", "_")) or None


def plain_text(app, environment, node, content):
    """Inherited docstrings refer to scikit-learn's manual, and this builds offline."""
    return content if node["reftarget"] == "accuracy_score" else None


def setup(app):
    app.connect("missing-reference", plain_text)
    app.connect("autodoc-skip-member", skip_member)
