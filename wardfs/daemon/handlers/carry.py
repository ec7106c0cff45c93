from wardfs.daemon.handlers.call import Handlers

HANDLERS: Handlers = {}
