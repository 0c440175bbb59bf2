import re
from graphlib import TopologicalSorter
from pathlib import Path

import grimp


def test_no_circle_of_imports_even_inside_functions():
    graph = grimp.build_graph("flytrader", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports) > 300


def test_no_module_names_the_str_dtype_which_pandas_2_lacks():
    named = re.compile(r'(dtype ?=+ ?|astype\(.*|pd\.array\(.*|fromkeys\(.*)"str"')
    modules = (Path(__file__).parents[1] / "flytrader").rglob("*.py")
    found = [path.name for path in modules if named.search(path.read_text("utf-8"))]
    assert found == ["text_columns.py"]  # where it says why not
