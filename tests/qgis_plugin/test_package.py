"""The zip, which needs no QGIS to be checked."""

import ast
import configparser
import sys
import zipfile

import spatialkde


def test_the_zip_has_what_the_plugin_repository_requires(plugin_zip):
    with zipfile.ZipFile(plugin_zip) as archive:
        folders, names = zip(*(name.split("/") for name in archive.namelist()), strict=True)
        metadata = configparser.ConfigParser(interpolation=None)
        metadata.read_string(archive.read("spatialkde_qgis/metadata.txt").decode())
    general = metadata["general"]
    assert set(folders) == {"spatialkde_qgis"}
    wheel = f"spatialkde-{spatialkde.__version__}-py3-none-any.whl"
    assert {"__init__.py", "LICENSE", general["icon"], wheel} <= set(names)
    required = "name description about author email homepage repository tracker qgisMinimumVersion"
    assert all(general[key] for key in required.split())
    assert general["version"] == spatialkde.__version__


def test_it_imports_only_qgis_and_the_standard_library_and_parses_on_old_pythons(plugin_zip):
    with zipfile.ZipFile(plugin_zip) as archive:
        sources = [archive.read(name) for name in archive.namelist() if name.endswith(".py")]
    nodes = [node for code in sources for node in ast.walk(ast.parse(code, feature_version=(3, 8)))]
    modules = {each.name for node in nodes if isinstance(node, ast.Import) for each in node.names}
    modules |= {
        node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level
    }
    assert {name.split(".")[0] for name in modules} - sys.stdlib_module_names == {
        "qgis",
        "processing",
    }
    assert not [node for node in nodes if isinstance(node, ast.keyword) and node.arg == "shell"]
