"""Pictures of a tree.

A picture is made in steps. `selection` chooses the nodes to show, `styles` words and colours
their answers, `diagram` gathers what each box and edge says, `layout` finds positions, and `scene`
turns all that into plain shapes, which `svg` and `plot` draw. `dot` leaves the positions to
Graphviz, and `html` leaves them to the script in the page.
"""
