from bot.research.market_data import MarketData as MarketData
