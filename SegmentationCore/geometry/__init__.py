"""Images in patient space, and the working grid on which networks see them."""
