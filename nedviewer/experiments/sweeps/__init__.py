"""Parameter sweeps over one stream, on local threads or on a Dask cluster."""
