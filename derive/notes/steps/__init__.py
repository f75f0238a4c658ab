"""What each equals sign means, whether it holds, and how it is corrected if it does not."""
