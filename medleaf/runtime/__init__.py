"""What concerns the process and not the domain: devices, threads, compiled loops, memory and files."""
