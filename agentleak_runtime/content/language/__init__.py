"""What a word or a text is, as far as its wording shows. Detection and the guards both ask."""
