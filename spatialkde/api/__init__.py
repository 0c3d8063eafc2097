"""The public calls. They join the layers below, which they import only when first used."""
