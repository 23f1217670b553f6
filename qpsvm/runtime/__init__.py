"""What every layer needs from the machine: compilation, threads and progress bars."""
