module example.com/sandcastle-plugin-bubblewrap

go 1.26.0
