package server

const maxBodyBytes = 4 << 20
