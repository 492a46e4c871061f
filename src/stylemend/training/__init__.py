"""Teaching `mend`'s network, from the prior's samples and procedural pictures alone."""
