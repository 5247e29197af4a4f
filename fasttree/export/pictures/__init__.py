"""Pictures of a tree.

`outline` chooses the nodes to show, `cards` says what each holds, `layout` places them, and
`scene` turns all that into plain shapes, which `svg` and `plot` draw. `dot` leaves the placing
to Graphviz, and `html` to the page.
"""
