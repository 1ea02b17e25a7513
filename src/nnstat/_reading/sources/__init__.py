"""Tables that are read a piece at a time: files, folders of them, lazy frames and Dask frames."""
