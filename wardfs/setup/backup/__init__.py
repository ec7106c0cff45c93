"""Taking a ward elsewhere: `backup` and `recover`, `export` and `import`."""
