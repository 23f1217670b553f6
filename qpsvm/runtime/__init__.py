"""What every layer needs: compilation, threads, work arrays, checks of settings and printed output."""
