"""Register ``.kde`` on Series and DataFrame, and so on their Geo kinds."""

import pandas as pd

from spatialkde.accessors.kde import KDEAccessor

pd.api.extensions.register_dataframe_accessor("kde")(KDEAccessor)
pd.api.extensions.register_series_accessor("kde")(KDEAccessor)
