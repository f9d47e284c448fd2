# The pages that are installed.
