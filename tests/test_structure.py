from graphlib import TopologicalSorter

import grimp


def test_no_circle_of_imports_even_inside_functions():
    graph = grimp.build_graph("flytrader", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports) > 300
