module example.com/sandcastle-plugin-miniclaude

go 1.26.0
