"""The live link: `sending.send` turns trials into packets as they happen, and `receiving.receive` reads them.

What happens on the link is told in notes. Take them with `notes_to`, because Python's warnings would hide a repeated
line and remember every distinct one for ever.
"""
