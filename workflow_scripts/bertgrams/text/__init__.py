"""From any text to normalised sentences of word pieces."""
