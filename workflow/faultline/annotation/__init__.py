"""What all stages that ask people share: the pages, their links, and files for Label Studio."""
