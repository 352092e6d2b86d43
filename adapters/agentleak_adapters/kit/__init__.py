"""What adapters share: ways to write a hook, and the crossings that every framework has."""
